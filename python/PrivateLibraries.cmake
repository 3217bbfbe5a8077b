# Run at install time, with PATCHELF and PACKAGE set: gives the libraries inside the wheel names of
# their own. A process loads one library for each name, so a bundled libcrypto.so.3 would otherwise
# replace the system's for Python's ssl module, and look for certificates in the wrong place.

file(GLOB bundled "${PACKAGE}/libs/*")
foreach(library IN LISTS bundled)
  if(IS_SYMLINK "${library}")
    file(REMOVE "${library}")
    continue()
  endif()
  execute_process(COMMAND "${PATCHELF}" --print-soname "${library}" OUTPUT_VARIABLE name
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT name)
    get_filename_component(name "${library}" NAME)
  endif()
  string(REPLACE ".so" "-weft.so" private_name "${name}")
  file(RENAME "${library}" "${PACKAGE}/libs/${private_name}")
  execute_process(COMMAND "${PATCHELF}" --set-soname "${private_name}"
                          "${PACKAGE}/libs/${private_name}" COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND replacements --replace-needed "${name}" "${private_name}")
endforeach()

file(GLOB users "${PACKAGE}/libs/*" "${PACKAGE}/*.so")
foreach(library IN LISTS users)
  if(replacements)
    execute_process(COMMAND "${PATCHELF}" ${replacements} "${library}" COMMAND_ERROR_IS_FATAL ANY)
  endif()
endforeach()
