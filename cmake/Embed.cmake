# Run with -P: writes the file INPUT to OUTPUT as the C string NAME.
file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," bytes "${bytes}")
file(WRITE "${OUTPUT}" "const char ${NAME}[] = {${bytes}0};\n")
