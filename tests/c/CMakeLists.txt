# The tests of the C core. Sanitizers and cross-compilers come from outside: see ./build.
cmake_minimum_required(VERSION 3.26)
project(fastsplit_tests LANGUAGES C)

option(WATCH_MEMORY "Build the core with watched_memory.h, and the tests that need it" OFF)
set(CMAKE_C_STANDARD 11)
set(root ${PROJECT_SOURCE_DIR}/../..)

if(WATCH_MEMORY)
  set(watch -include ${PROJECT_SOURCE_DIR}/watched_memory.h)
endif()
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${watch}")
add_subdirectory(${root} library EXCLUDE_FROM_ALL)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

# The library again, as one archive, so that a test sees every allocation site.
get_target_property(library_sources fastsplit SOURCES)
add_library(core STATIC ${library_sources})
target_compile_definitions(core PRIVATE $<TARGET_PROPERTY:fastsplit,COMPILE_DEFINITIONS>)
target_compile_options(core PRIVATE $<TARGET_PROPERTY:fastsplit,COMPILE_OPTIONS>)
target_include_directories(core PUBLIC ${root}/csrc ${root}/csrc/include)
target_link_libraries(core PUBLIC m)

add_compile_options(-ffp-contract=off -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror)
add_library(support STATIC answer.c answer_splits.c answer_tree.c columns.c engines.c hosts.c problem.c)
target_include_directories(support PUBLIC .)
target_link_libraries(support PUBLIC core pthread)

set(tests test_cancelling test_changing_data test_routes test_threads)
if(WATCH_MEMORY)
  target_sources(core PRIVATE watched_memory.c)
  list(APPEND tests test_no_memory)
endif()
foreach(test ${tests})
  add_executable(${test} ${test}.c)
  target_link_libraries(${test} support)
endforeach()

add_executable(example ${root}/examples/c/tree.c)
target_link_libraries(example core)

add_executable(fuzz_core EXCLUDE_FROM_ALL ../fuzz/fuzz_core.c)
target_link_libraries(fuzz_core support -fsanitize=fuzzer)
