# What `cmake --install` and a wheel contain.

include(CMakePackageConfigHelpers)

if(APPLE)
  set(weft_origin "@loader_path")
else()
  set(weft_origin "$ORIGIN")
endif()

# weft_install_with_dependencies(DESTINATION folder TARGETS target... [LIBS name] [EXPORT name])
# Installs the targets, and copies the libraries that they need and the system lacks into the
# subfolder LIBS, so that the installation outlives the checkout.
function(weft_install_with_dependencies)
  cmake_parse_arguments(arg "" "DESTINATION;LIBS;EXPORT" TARGETS ${ARGN})
  if(NOT arg_LIBS)
    set(arg_LIBS libs)
  endif()
  if(arg_EXPORT)
    set(export EXPORT ${arg_EXPORT})
  endif()
  if(NOT WEFT_BUNDLE)
    install(TARGETS ${arg_TARGETS} ${export} LIBRARY DESTINATION "${arg_DESTINATION}")
    return()
  endif()
  set_target_properties(${arg_TARGETS} PROPERTIES
                        INSTALL_RPATH "${weft_origin};${weft_origin}/${arg_LIBS}")
  install(TARGETS ${arg_TARGETS} ${export} RUNTIME_DEPENDENCY_SET ${arg_LIBS}_dependencies
          LIBRARY DESTINATION "${arg_DESTINATION}")
  install(RUNTIME_DEPENDENCY_SET ${arg_LIBS}_dependencies
          PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so)"
          POST_EXCLUDE_REGEXES "^/(usr/)?lib" "^/System/"
          LIBRARY DESTINATION "${arg_DESTINATION}/${arg_LIBS}")
endfunction()

function(weft_install_command target)
  if(WEFT_INSTALL)
    file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(${target} PROPERTIES INSTALL_RPATH "${weft_origin}/${libraries}")
    install(TARGETS ${target})
  endif()
endfunction()

if(NOT WEFT_INSTALL)
  return()
endif()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
file(RELATIVE_PATH includes_from_libraries "${CMAKE_INSTALL_FULL_LIBDIR}"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")

# Installs the CMake targets file and the pkg-config file of a library.
function(weft_install_package name)
  install(EXPORT ${name}-targets NAMESPACE weft:: DESTINATION "${package_folder}")
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

weft_install_with_dependencies(TARGETS weft DESTINATION "${CMAKE_INSTALL_LIBDIR}" LIBS weft
                               EXPORT weft-targets)
weft_install_package(weft)

# The MPI is the site's own, so it is never copied.
if(TARGET weft_mpi)
  list(GET MPI_C_LIBRARIES 0 mpi_library)
  get_filename_component(mpi_folder "${mpi_library}" DIRECTORY)
  set_target_properties(weft_mpi PROPERTIES INSTALL_RPATH "${weft_origin};${mpi_folder}")
  install(TARGETS weft_mpi EXPORT weft_mpi-targets)
  weft_install_package(weft_mpi)
endif()

install(DIRECTORY include/ "${weft_generated_includes}/" TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weft-config.cmake "${PROJECT_BINARY_DIR}/weft-config-version.cmake"
        DESTINATION "${package_folder}")
