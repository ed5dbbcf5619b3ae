# The extension modules, and the library's place in the wheel, where _base/paths.py looks for it.
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(SKBUILD_SABI_VERSION)
  set(stable_abi USE_SABI ${SKBUILD_SABI_VERSION})
endif()

set(CMAKE_INSTALL_LIBDIR fastsplit/lib)
set(CMAKE_INSTALL_INCLUDEDIR fastsplit/include)
# Windows has no run path, but looks for a DLL beside the module that needs it.
set(CMAKE_INSTALL_BINDIR fastsplit)
set(CMAKE_INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/lib)
# A wheel holds no symbolic links, so each versioned name would be another copy of the library.
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON)

file(GLOB declarations CONFIGURE_DEPENDS src/fastsplit/*.pxd src/fastsplit/_core/*.pxi)

# `module` is its dotted name within the package. The last part of that names the target.
function(add_cython_module module file)
  string(REPLACE "." "/" path fastsplit/${module})
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set(source ${PROJECT_SOURCE_DIR}/src/fastsplit/${file})
  add_custom_command(
    OUTPUT ${name}.c
    COMMAND Python::Interpreter -m cython -3 -I ${PROJECT_SOURCE_DIR}/src ${source} -o ${name}.c
            --module-name fastsplit.${module}
    DEPENDS ${source} ${declarations})
  python_add_library(${name} MODULE ${stable_abi} WITH_SOABI ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
  install(TARGETS ${name} DESTINATION ${folder})
endfunction()

add_cython_module(capi capi.pyx fastsplit)
add_cython_module(_core _core/binding.pyx trees)
