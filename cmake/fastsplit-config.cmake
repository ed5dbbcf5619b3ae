include(${CMAKE_CURRENT_LIST_DIR}/fastsplit-targets.cmake)
