// Reads and replaces files in one piece. Every function throws std::invalid_argument with the file's name and the
// cause.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace ulpbench::io {

/// Refuses a file that `write_atomically` could not write. It leaves nothing behind and changes nothing.
void check_writable(const std::filesystem::path& file);
/// Refuses a file that is one of the inputs, under any name or link.
void check_is_no_input(const std::filesystem::path& file, std::span<const std::filesystem::path> inputs);
/// Keeps the file's content as FILE~, or under the first free name of FILE~2, FILE~3 and so on. Returns that name.
std::filesystem::path back_up(const std::filesystem::path& file);
/// Whatever happens, the file holds either its old content or all of the new.
void write_atomically(const std::filesystem::path& file, std::string_view content);
/// All of a file of up to 1 GiB.
std::string read_text(const std::filesystem::path& file);

}  // namespace ulpbench::io
