# cmake -DOUTPUT=FILE.cpp -DFUNCTION=NAME -DFILES=A|B|... -P embed.cmake
# Writes a function of embedded.hpp that returns the names and contents of these text files.

string(REPLACE "|" ";" files "${FILES}")
list(LENGTH files count)
set(code "#include <array>\n\n#include \"report/embedded.hpp\"\n\nusing namespace std::string_view_literals;\n\n")
string(APPEND code "std::span<const ulpbench::report::EmbeddedFile> ulpbench::report::${FUNCTION}() {\n")
string(APPEND code "  static constexpr std::array<EmbeddedFile, ${count}> kFiles{\n")
foreach(file IN LISTS files)
  cmake_path(GET file FILENAME name)
  file(READ "${file}" content)
  string(APPEND code "      EmbeddedFile{\"${name}\", R\"embedded(${content})embedded\"sv},\n")
endforeach()
file(WRITE "${OUTPUT}" "${code}  };\n  return kFiles;\n}\n")
