#include "core/index/segment_output.h"

#include "core/codec/bytes.h"

namespace restante::index {
namespace {

std::string_view footer_of(std::string_view framed) { return framed.substr(framed.size() - footer_bytes); }

// Each of `frames` ends in a footer.
Result<void> end_file(OutputFile& file, std::span<const std::string> frames) {
  for (const std::string& bytes : frames) {
    TRY(file.append(bytes));
    file.note_footer(footer_of(bytes));
  }
  return file.close();
}

}  // namespace

SegmentOutput::Part::Part(SegmentOutput& segment, const Codec& codec)
    : segment_(&segment),
      record_{std::string(codec.part), segment.stem_ + '.' + std::string(codec.part), std::string(codec.name),
              codec.type.version},
      buffer_(header_of(codec.type)) {
  record_.checksum = codec::crc32c(buffer_);
}

Result<void> SegmentOutput::Part::append(std::string_view bytes) {
  record_.checksum = codec::crc32c(bytes, record_.checksum);
  buffer_ += bytes;
  return buffer_.size() > std::max(segment_->room_, tuning().block_bytes) ? spill() : Result<void>();
}

Result<void> SegmentOutput::Part::spill() {
  if (!file_) file_ = TRY(segment_->storage_.create(record_.name));
  record_.length += buffer_.size();
  return file_->append(std::exchange(buffer_, {}));
}

Result<void> SegmentOutput::Part::close() {
  buffer_ += footer_after(record_.checksum);
  record_.checksum = checksum_in(footer_of(buffer_));
  record_.length += buffer_.size();
  if (!file_ && buffer_.size() <= segment_->room_) {
    segment_->room_ -= buffer_.size();
    segment_->held_.emplace_back(record_, std::move(buffer_));
    return {};
  }
  if (!file_) file_ = TRY(segment_->storage_.create(record_.name));
  segment_->files_.push_back(record_);
  return end_file(*file_, {&buffer_, 1});
}

Result<std::vector<PartFile>> SegmentOutput::finish() {
  if (held_.empty()) return files_;
  const bool is_pack = held_.size() > 1;
  const std::string name = is_pack ? stem_ + ".pack" : held_.front().first.name;
  const std::string header = is_pack ? header_of(pack_type) : "";
  std::uint64_t offset = header.size();
  std::uint32_t checksum = codec::crc32c(header);
  std::vector<std::string> frames;
  for (auto& [record, bytes] : held_) {
    record.name = name;
    record.offset = std::exchange(offset, offset + bytes.size());
    checksum = codec::crc32c(bytes, checksum);
    files_.push_back(record);
    frames.push_back(std::move(bytes));
  }
  frames.front().insert(0, header);
  if (is_pack) frames.push_back(footer_after(checksum));
  TRY(end_file(*TRY(storage_.create(name)), frames));
  return files_;
}

}  // namespace restante::index
