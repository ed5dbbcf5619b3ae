# The library, its header and the CMake package. The package's version is the interface version.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(header ${PROJECT_SOURCE_DIR}/csrc/include/fastsplit.h)
file(STRINGS ${header} definition REGEX "^#define FS_INTERFACE_VERSION ")
string(REGEX MATCH "[0-9]+" interface_version "${definition}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
set_target_properties(fastsplit PROPERTIES SOVERSION ${interface_version})
write_basic_package_version_file(fastsplit-config-version.cmake VERSION ${interface_version}
                                 COMPATIBILITY SameMajorVersion)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fastsplit)
install(TARGETS fastsplit EXPORT fastsplit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${header} TYPE INCLUDE)
install(EXPORT fastsplit NAMESPACE fastsplit:: FILE fastsplit-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/fastsplit-config.cmake ${PROJECT_BINARY_DIR}/fastsplit-config-version.cmake
        DESTINATION ${package_dir})
