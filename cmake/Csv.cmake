# libcsv splits CSV files into cells. A build without it refuses to read them, and is otherwise whole.

weft_find(libcsv CSV csv.h csv)
if(NOT (CSV_INCLUDE_DIR AND CSV_LIBRARY) AND WEFT_FETCH)
  weft_install_dependencies(libcsv)
  weft_find(libcsv CSV csv.h csv)
endif()

if(CSV_INCLUDE_DIR AND CSV_LIBRARY)
  target_compile_definitions(weft_headers INTERFACE WEFT_WITH_LIBCSV)
  target_include_directories(weft_headers SYSTEM INTERFACE "${CSV_INCLUDE_DIR}")
  target_link_libraries(weft_internal PUBLIC "${CSV_LIBRARY}")
  target_link_libraries(weft PRIVATE "${CSV_LIBRARY}")
else()
  message(STATUS "No libcsv was found: building without the reading of CSV files")
endif()
