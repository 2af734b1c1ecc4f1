#include "real/rados_cluster.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <fstream>

#include "real/posix.h"
#include "tests/support/ceph.h"
#include "tests/support/results.h"
#include "tests/support/temp_directory.h"

namespace restante::real {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string connect_with_pools(const char* index, const char* data) {
  Result<RadosOptions> options = test_cluster_options();
  if (!options) return outcome(options);
  options->index_pool = index;
  options->data_pool = data;
  return outcome(RadosCluster::connect(*options));
}

TEST(RadosCluster, NamesAMissingConfiguration) {
  const TempDirectory directory;
  const std::string conf = directory.path() + "/ceph.conf";
  EXPECT_THAT(outcome(RadosCluster::connect({.conf = conf})), AllOf(StartsWith("invalid:"), HasSubstr(conf)));
}

TEST(RadosCluster, NamesAMissingOrUnfitPool) {
  EXPECT_EQ(connect_with_pools("lost", "mail-data"), "invalid: the Ceph cluster has no pool 'lost'");
  EXPECT_EQ(connect_with_pools("mail-index", "gone"), "invalid: the Ceph cluster has no pool 'gone'");
  EXPECT_THAT(connect_with_pools("mail-data", "mail-data"), HasSubstr("'mail-data' is erasure coded"));
}

TEST(RadosCluster, GivesUpOnAMonitorThatIsDown) {
  // Bound and never listening, so the port refuses connections and nobody else can take it.
  const Descriptor closed(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  ASSERT_EQ(::bind(closed.get(), reinterpret_cast<sockaddr*>(&address), length), 0);
  ASSERT_EQ(::getsockname(closed.get(), reinterpret_cast<sockaddr*>(&address), &length), 0);

  const TempDirectory directory;
  const std::string conf = directory.path() + "/ceph.conf";
  std::ofstream(conf) << fmt::format(
      "[global]\nmon_host = [v2:127.0.0.1:{}]\nauth_client_required = none\nlog_file =\nadmin_socket =\n",
      ntohs(address.sin_port));
  EXPECT_THAT(outcome(RadosCluster::connect({.conf = conf, .connect_timeout = 1s})),
              AllOf(StartsWith("unavailable:"), HasSubstr(conf), HasSubstr("timed out")));
}

}  // namespace
}  // namespace restante::real
