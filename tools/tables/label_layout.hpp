// Puts a label beside each point of a picture so that none covers another, or a point.
#pragma once

#include <span>
#include <vector>

namespace ulpbench::tools {

struct Point {
  double x = 0;
  double y = 0;
};

struct Box {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  Box grown(double margin) const { return {left - margin, top - margin, right + margin, bottom + margin}; }
  bool overlaps(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

struct LabelRequest {
  Point point;
  double width = 0;
};

struct PlacedLabel {
  Box box;
  Point anchor;      ///< on the side of the box that faces the point
  bool far = false;  ///< so that it needs a line to its point
};

inline constexpr double kLabelHeight = 14;

/// One place for each request. Labels also keep off `lines` where they can.
std::vector<PlacedLabel> place_labels(std::span<const LabelRequest> requests, std::span<const Box> lines,
                                      const Box& area);

}  // namespace ulpbench::tools
