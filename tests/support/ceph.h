#pragma once

#include <cstdlib>

#include "real/rados_cluster.h"

namespace restante {

// The cluster that tests may write to. Without one they fail, since a skip would go unnoticed.
inline Result<real::RadosOptions> test_cluster_options() {
  const char* conf = ::secure_getenv("RESTANTE_CEPH_CONF");
  if (conf == nullptr) {
    return fail(Errc::invalid, "set RESTANTE_CEPH_CONF to the ceph.conf of a test cluster");
  }
  return real::RadosOptions{.conf = conf};
}

}  // namespace restante
