#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/wire/imap_reader.h"
#include "io/object_store.h"

namespace restante::imap {

// Some of a message's bytes, as FETCH asks for them.
struct Section {
  enum class Part : std::uint8_t { whole, header, text, listed_fields, other_fields };

  std::string label;  // What the response calls it.
  Part part = Part::whole;
  std::vector<std::string> fields;
  ByteRange range{0, UINT64_MAX};
};

struct FetchItems {
  bool uid = false;
  bool flags = false;
  bool size = false;
  bool date = false;
  std::vector<Section> sections;
  bool marks_seen = false;
};

Result<FetchItems> read_fetch_items(wire::ImapReader& input);

}  // namespace restante::imap
