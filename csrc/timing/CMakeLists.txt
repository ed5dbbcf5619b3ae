# The timing harness's own extension module. Its slow variants stay out of the library.
set(sources trial.c scalar.c ../base/buffer.c ../base/parts.c ../base/sort.c)
add_cython_module(_study.sweeps _study/sweeps.pyx $<$<BOOL:${UNIX}>:m>)
target_sources(sweeps PRIVATE ${sources})
target_compile_definitions(sweeps PRIVATE $<TARGET_PROPERTY:fastsplit,COMPILE_DEFINITIONS>)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${core_flags}")
set_property(SOURCE scalar.c APPEND PROPERTY COMPILE_OPTIONS -fno-tree-vectorize -Wno-unused)

# One vector sweep for each build of the product's kernels, and with the same flags.
foreach(isa ${isas})
  get_target_property(flags kernels_${isa} COMPILE_OPTIONS)
  add_library(timing_${isa} OBJECT vector.c)
  target_compile_definitions(timing_${isa} PRIVATE FS_ISA_${isa} VECTOR_SWEEP=sweep_${isa})
  target_compile_options(timing_${isa} PRIVATE ${flags} -Wno-unused)
  target_sources(sweeps PRIVATE $<TARGET_OBJECTS:timing_${isa}>)
endforeach()
