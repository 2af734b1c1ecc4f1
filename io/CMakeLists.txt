restante_library(restante_io
  USES Threads::Threads
  HIDES Boost::context)
