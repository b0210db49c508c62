#include "comm/src/system/setup_comm.hpp"

#include <algorithm>

#include "comm/src/system/backoff.hpp"
#include "core/src/arithmetic.hpp"

namespace riffle::detail {
namespace {

Communicator returning_errors(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return {};
  Communicator owned(comm);
  RIFFLE_MPI(MPI_Comm_set_errhandler, comm, MPI_ERRORS_RETURN);
  return owned;
}

}  // namespace

template <class Data, class Start>
Data SetupComm::complete(Data data, const Start& start, const char* awaited) const {
  const auto shared = std::make_shared<Data>(std::move(data));
  MPI_Request request = MPI_REQUEST_NULL;
  try {
    start(*shared, &request);
    await([&] { return test(request); }, timeout_, awaited);
  } catch (...) {
    keep_for_good(shared);
    throw;
  }
  return std::move(*shared);
}

void SetupComm::barrier(const char* awaited) const {
  complete(
      0, [&](int, MPI_Request* request) { RIFFLE_MPI(MPI_Ibarrier, comm_, request); }, awaited);
}

Index SetupComm::smallest(Index value) const {
  return complete(value, [&](Index& least, MPI_Request* request) {
    RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, &least, 1, MPI_INT64_T, MPI_MIN, comm_, request);
  });
}

Index SetupComm::sum(Index value) const {
  return complete(value, [&](Index& total, MPI_Request* request) {
    RIFFLE_MPI(MPI_Iallreduce, MPI_IN_PLACE, &total, 1, MPI_UINT64_T, MPI_SUM, comm_, request);
  });
}

std::vector<Index> SetupComm::all_to_all(std::vector<Index> values) const {
  return complete(std::move(values), [&](std::vector<Index>& shared, MPI_Request* request) {
    RIFFLE_MPI(MPI_Ialltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, shared.data(), 1, MPI_INT64_T,
               comm_, request);
  });
}

std::string SetupComm::broadcast(std::string text, int root) const {
  const auto length = static_cast<int>(-smallest(rank() == root ? -size_of(text) : 0));
  text.resize(length);
  return complete(std::move(text), [&](std::string& shared, MPI_Request* request) {
    RIFFLE_MPI(MPI_Ibcast, shared.data(), length, MPI_CHAR, root, comm_, request);
  });
}

std::string SetupComm::all_gather_equal(const std::string& bytes) const {
  std::string all(bytes.size() * size(), '\0');
  all.replace(bytes.size() * rank(), bytes.size(), bytes);
  return complete(std::move(all), [&](std::string& shared, MPI_Request* request) {
    RIFFLE_MPI(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, shared.data(),
               static_cast<int>(bytes.size()), MPI_CHAR, comm_, request);
  });
}

std::vector<std::string> SetupComm::all_gather(const std::string& text) const {
  const std::vector<std::size_t> lengths = all_gather(text.size());
  const std::size_t longest = *std::max_element(lengths.begin(), lengths.end());
  const std::string all = all_gather_equal(text + std::string(longest - text.size(), ' '));
  std::vector<std::string> texts(lengths.size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = all.substr(i * longest, lengths[i]);
  return texts;
}

Communicator SetupComm::duplicate() const {
  return returning_errors(complete(MPI_COMM_NULL, [&](MPI_Comm& copy, MPI_Request* request) {
    RIFFLE_MPI(MPI_Comm_idup, comm_, &copy, request);
  }));
}

Communicator SetupComm::split(int color, int key) const {
  const Blocking watched("MPI_Comm_split", timeout_, describe_);
  MPI_Comm part = MPI_COMM_NULL;
  RIFFLE_MPI(MPI_Comm_split, comm_, color < 0 ? MPI_UNDEFINED : color, key, &part);
  return returning_errors(part);
}

Communicator SetupComm::among(const std::vector<int>& ranks) const {
  struct Ranks {
    ~Ranks() {
      if (handle != MPI_GROUP_NULL) MPI_Group_free(&handle);
    }
    MPI_Group handle = MPI_GROUP_NULL;
  };
  Ranks all;
  Ranks some;
  RIFFLE_MPI(MPI_Comm_group, comm_, &all.handle);
  RIFFLE_MPI(MPI_Group_incl, all.handle, static_cast<int>(ranks.size()), ranks.data(),
             &some.handle);
  const Blocking watched("MPI_Comm_create_group", timeout_, describe_);
  MPI_Comm part = MPI_COMM_NULL;
  RIFFLE_MPI(MPI_Comm_create_group, comm_, some.handle, 0, &part);
  return returning_errors(part);
}

Communicator SetupComm::split_by_node() const {
  const Blocking watched("MPI_Comm_split_type", timeout_, describe_);
  MPI_Comm node = MPI_COMM_NULL;
  RIFFLE_MPI(MPI_Comm_split_type, comm_, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  return returning_errors(node);
}

}  // namespace riffle::detail
