cmake_minimum_required(VERSION 3.26)
project(tree LANGUAGES C)

find_package(fastsplit 1 REQUIRED)
add_executable(tree tree.c)
target_link_libraries(tree PRIVATE fastsplit::fastsplit)
