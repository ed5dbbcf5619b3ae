cmake_minimum_required(VERSION 3.26)
project(fastsplit LANGUAGES C)

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "fastsplit needs GCC or Clang, for their vector extensions. Set CC to one.")
endif()

option(FASTSPLIT_WERROR "Treat warnings in the C core as errors" OFF)
option(FASTSPLIT_AVX512 "On x86-64, also build the kernels for AVX-512" ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# None of these changes a result. Contraction would, by instruction set, so it is off.
set(core_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -Wall -Wextra -Wshadow
               -Wno-missing-field-initializers $<$<BOOL:${FASTSPLIT_WERROR}>:-Werror>)

# Most loops here are short, and GCC's extra forms of them cost more than they gain.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND core_flags --param=vect-epilogues-nomask=0 -fno-tree-slp-vectorize
                         -fno-tree-loop-distribute-patterns)
  # `rep stos` takes longer to start than a node's small structs take to clear.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND core_flags -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign
                           -mmemcpy-strategy=vector_loop:512:noalign,libcall:-1:noalign)
  endif()
endif()

include_directories(csrc csrc/include)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/base/*.c csrc/table/*.c csrc/search/*.c
     csrc/tree/*.c csrc/predict/*.c)
# These are compiled once per instruction set.
set(kernel_sources binned/rows.c binned/search.c histogram/by_block.c histogram/by_rank.c kernels.c
                   many_targets.c random.c screened_rows.c small/network.c small/pairs.c sparse.c)
list(TRANSFORM kernel_sources PREPEND ${PROJECT_SOURCE_DIR}/csrc/search/)
list(REMOVE_ITEM core_sources ${kernel_sources})
# These loop over a node's few slots, where a vector loop's set-up costs more than it saves.
set_source_files_properties(csrc/search/node.c csrc/search/search.c csrc/search/sweep.c csrc/tree/grow.c
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
add_library(fastsplit SHARED ${core_sources})
add_library(fastsplit::fastsplit ALIAS fastsplit)
target_include_directories(fastsplit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc/include>)
target_compile_options(fastsplit PRIVATE ${core_flags})
target_link_libraries(fastsplit PRIVATE $<$<BOOL:${UNIX}>:m>)

# __builtin_cpu_supports needs Clang's own runtime, which CMake leaves out beside Microsoft's.
if(CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
  execute_process(COMMAND ${CMAKE_C_COMPILER} --rtlib=compiler-rt -print-libgcc-file-name
                  OUTPUT_VARIABLE builtins OUTPUT_STRIP_TRAILING_WHITESPACE)
  cmake_path(SET builtins "${builtins}")
  target_link_libraries(fastsplit PRIVATE "${builtins}")
endif()

function(add_kernels isa)
  add_library(kernels_${isa} OBJECT ${kernel_sources})
  target_compile_definitions(kernels_${isa} PRIVATE FS_ISA_${isa} FS_ISA=${isa})
  target_compile_options(kernels_${isa} PRIVATE ${core_flags} -Wno-unused-function ${ARGN})
  target_sources(fastsplit PRIVATE $<TARGET_OBJECTS:kernels_${isa}>)
  string(TOUPPER ${isa} name)
  target_compile_definitions(fastsplit PRIVATE FS_HAS_${name})
  set(isas ${isas} ${isa} PARENT_SCOPE)
endfunction()

add_kernels(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2)
  add_kernels(avx2 ${avx2_flags})
  if(FASTSPLIT_AVX512)
    add_kernels(avx512 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64")
  add_kernels(neon)
endif()

# The Python package also builds trees from files, and walks many at once. It needs its own copy of
# those private parts.
add_library(trees STATIC csrc/base/buffer.c csrc/base/sort.c csrc/tree/faults.c csrc/tree/nodes.c
                         csrc/predict/walk.c csrc/predict/walker.c)
target_compile_options(trees PRIVATE ${core_flags})
target_link_libraries(trees PUBLIC fastsplit $<$<BOOL:${UNIX}>:m>)

if(SKBUILD)
  # These are the package's alone. Their kernels too are built once per instruction set.
  file(GLOB model_sources CONFIGURE_DEPENDS csrc/boost/*.c csrc/explain/*.c csrc/models/*.c)
  set(model_kernels ${model_sources})
  list(FILTER model_kernels INCLUDE REGEX "_kernel[.]c$")
  list(REMOVE_ITEM model_sources ${model_kernels})
  target_sources(trees PRIVATE ${model_sources})
  target_compile_definitions(trees PRIVATE $<TARGET_PROPERTY:fastsplit,COMPILE_DEFINITIONS>)
  foreach(isa ${isas})
    add_library(models_${isa} OBJECT ${model_kernels})
    target_compile_definitions(models_${isa} PRIVATE $<TARGET_PROPERTY:kernels_${isa},COMPILE_DEFINITIONS>)
    target_compile_options(models_${isa} PRIVATE $<TARGET_PROPERTY:kernels_${isa},COMPILE_OPTIONS>)
    target_sources(trees PRIVATE $<TARGET_OBJECTS:models_${isa}>)
  endforeach()
  include(cmake/python.cmake)
  add_subdirectory(csrc/timing)
endif()
include(cmake/install.cmake)
