#include <exception>
#include <iostream>

#include "io/whole_file.hpp"
#include "tools/tables/figures.hpp"

int main(int argc, char** argv) try {
  const bool check = argc == 3 && std::string_view(argv[2]) == "--check";
  if (argc != 2 && !check) {
    std::cerr << "Usage: tools/figures [--check]\n";
    return 2;
  }
  const auto stale = ulpbench::tools::stale_documents(argv[1]);
  for (const auto& [file, fresh_content] : stale) {
    if (!check) ulpbench::io::write_atomically(file, fresh_content);
    std::cout << file.string() << (check ? " differs from results/h100; run tools/figures\n" : " was rewritten\n");
  }
  return check && !stale.empty() ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << "figures: " << error.what() << '\n';
  return 2;
}
