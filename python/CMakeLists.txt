# The package `weft`: importable from this folder of the build tree, and what a wheel installs.

file(GLOB binding_sources CONFIGURE_DEPENDS src/*.c)
add_library(weft_python MODULE ${binding_sources})
target_link_libraries(weft_python PRIVATE weft Python::Module)
target_include_directories(weft_python SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
target_compile_definitions(weft_python PRIVATE Py_LIMITED_API=0x030B0000
                                               WEFT_PACKAGE_VERSION="${PROJECT_VERSION}")
target_compile_options(weft_python PRIVATE ${weft_compile_options})
set(package "${CMAKE_CURRENT_BINARY_DIR}/weft")
set_target_properties(weft_python PROPERTIES PREFIX "" OUTPUT_NAME _weft SUFFIX .abi3.so
                                             LIBRARY_OUTPUT_DIRECTORY "${package}")

file(GLOB package_files CONFIGURE_DEPENDS weft/*.py weft/*.pyi weft/py.typed)
file(MAKE_DIRECTORY "${package}")
foreach(file IN LISTS package_files)
  get_filename_component(name "${file}" NAME)
  file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
endforeach()

if(SKBUILD)
  weft_install_with_dependencies(DESTINATION weft TARGETS weft_python weft)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    find_program(PATCHELF patchelf REQUIRED)
    install(CODE "set(PATCHELF \"${PATCHELF}\")\nset(PACKAGE \"\${CMAKE_INSTALL_PREFIX}/weft\")")
    install(SCRIPT PrivateLibraries.cmake)
  endif()
endif()
