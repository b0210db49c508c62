#pragma once

#include <memory>

namespace riffle::detail {

class Activity;

/// Destroys an activity, unless it has been abandoned.
struct DisposeOfActivity {
  void operator()(Activity* activity) const;
};

template <class Kind>
using ActivityPointer = std::unique_ptr<Kind, DisposeOfActivity>;

}  // namespace riffle::detail
