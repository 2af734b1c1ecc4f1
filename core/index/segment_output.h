#pragma once

#include "core/index/commit.h"
#include "core/index/storage.h"
#include "core/index/tuning.h"

namespace restante::index {

// The files of a segment, in the making. A flush holds its small parts back for one pack.
class SegmentOutput : Pinned {
 public:
  enum class Files : std::uint8_t { packed, plain };

  // One framed part. It stays in memory for as long as it might go into the pack.
  class Part {
   public:
    Part(SegmentOutput& segment, const Codec& codec);

    const Tuning& tuning() const { return segment_->tuning_; }
    Result<void> append(std::string_view bytes);
    Result<void> close();

   private:
    Result<void> spill();

    SegmentOutput* segment_;
    PartFile record_;
    std::string buffer_;
    std::unique_ptr<OutputFile> file_;
  };

  // The files' names begin with `stem`.
  SegmentOutput(Storage& storage, const Tuning& tuning, std::string stem, Files files)
      : storage_(storage),
        tuning_(tuning),
        stem_(std::move(stem)),
        room_(files == Files::packed ? tuning.pack_bytes : 0) {}

  Result<std::vector<PartFile>> finish();

 private:
  Storage& storage_;
  const Tuning& tuning_;
  std::string stem_;
  std::size_t room_;  // In the pack.
  std::vector<PartFile> files_;
  std::vector<std::pair<PartFile, std::string>> held_;
};

}  // namespace restante::index
