// Makes files byte by byte, as their formats' documents describe them, and loads them.
#pragma once

#include <gmock/gmock.h>
#include <zip.h>

#include <fstream>
#include <iterator>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "io/tensors/tensor_file.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::io {

// PyTorch 1.13 and NumPy 1.24 wrote these. `x` in the first, like most arrays in the second, is 0 to 23 in 2x3x4.
constexpr const char* kTorchSample = "tests/files/samples/torch.pt";
constexpr const char* kNumpySample = "tests/files/samples/numpy.npz";

using Values = std::vector<double>;

inline Values values(const TensorFile& file) {
  Values all;
  for (std::int64_t i = 0; i < file.tensor.size(); ++i) all.push_back(file.tensor.at(i));
  return all;
}

template <class T>
std::string bytes_of(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

inline std::string npy(const std::string& descr, const std::string& shape, const std::string& data, char version = 1) {
  const std::string header = "{'descr': '" + descr + "', 'fortran_order': False, 'shape': " + shape + ", }\n";
  return "\x93NUMPY" + std::string{version, 0} +
         bytes_of<std::size_t>({header.size()}).substr(0, version == 1 ? 2 : 4) + header + data;
}

inline std::string safetensors(const std::string& header, const std::string& data) {
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

/// What torch.save pickles for the transpose of a 2x3 tensor of a one-byte type, whose storage is data/0.
inline std::string transposed_pickle(const std::string& type) {
  const auto text = [](const std::string& word) {
    return "X" + bytes_of<std::uint32_t>({static_cast<std::uint32_t>(word.size())}) + word;
  };
  return "\x80\2ctorch._utils\n_rebuild_tensor_v3\n((" + text("storage") + "ctorch.storage\nUntypedStorage\n" +
         text("0") + text("cpu") + "K\6tQK" + '\0' + "K\3K\2\x86K\1K\3\x86\x89" +
         "ccollections\nOrderedDict\n)Rctorch\n" + type + "\ntR.";
}

inline std::string content_of(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

class Files : public ::testing::Test {
 protected:
  /// The file has no extension, since only its content may count.
  std::string write(const std::string& content) const { return scratch.write("sample", content); }
  TensorFile load(const std::string& content, const std::string& suffixes = "") const {
    return load_tensor(write(content) + suffixes);
  }

  static std::string refusal_of(const std::string& argument) {
    try {
      load_tensor(argument);
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "it was read";
  }
  std::string refusal(const std::string& content, const std::string& suffixes = "") const {
    return refusal_of(write(content) + suffixes);
  }

  std::string zipped(const std::map<std::string, std::string>& members) const {
    const std::filesystem::path path = scratch / "archive";
    zip_t* const archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, content] : members) {
      const auto index =
          zip_file_add(archive, name.c_str(), zip_source_buffer(archive, content.data(), content.size(), 0), 0);
      zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
    }
    zip_close(archive);
    return content_of(path);
  }

  testing::Scratch scratch;
};

}  // namespace ulpbench::io
