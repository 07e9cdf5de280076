#include "ulpbench/tensor.hpp"
