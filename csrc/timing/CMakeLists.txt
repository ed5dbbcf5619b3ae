# The timing harness's own extension module. Its slow variants stay out of the library.
set(binding ${PROJECT_SOURCE_DIR}/src/fastsplit/_timing.pyx)
add_custom_command(
  OUTPUT _timing.c
  COMMAND Python::Interpreter -m cython -3 ${binding} -o _timing.c
  DEPENDS ${binding})

set(sources trial.c scalar.c ../buffer.c ../sort.c)
python_add_library(_timing MODULE WITH_SOABI _timing.c ${sources})
target_include_directories(_timing PRIVATE . ../include)
target_link_libraries(_timing PRIVATE $<$<BOOL:${UNIX}>:m>)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${core_flags}")
set_property(SOURCE scalar.c APPEND PROPERTY COMPILE_OPTIONS -fno-tree-vectorize)

# One vector sweep for each build of the product's kernels, and with the same flags.
foreach(isa portable neon avx2 avx512)
  if(TARGET kernels_${isa})
    get_target_property(flags kernels_${isa} COMPILE_OPTIONS)
    add_library(timing_${isa} OBJECT vector.c)
    target_include_directories(timing_${isa} PRIVATE ../include)
    target_compile_definitions(timing_${isa} PRIVATE FS_ISA_${isa} VECTOR_SWEEP=sweep_${isa})
    target_compile_options(timing_${isa} PRIVATE ${flags} -Wno-unused-function)
    target_sources(_timing PRIVATE $<TARGET_OBJECTS:timing_${isa}>)
    target_compile_definitions(_timing PRIVATE HAS_${isa})
  endif()
endforeach()

install(TARGETS _timing DESTINATION fastsplit)
