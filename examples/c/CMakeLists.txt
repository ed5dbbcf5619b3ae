cmake_minimum_required(VERSION 3.26)
project(tree LANGUAGES C)

find_package(fastsplit 1 REQUIRED)
foreach(name tree whole_tree)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE fastsplit::fastsplit)
endforeach()
