restante_library(restante_core_submissions
  SOURCES attempt.cpp envelope.cpp ledger.cpp relay.cpp roster.cpp submission.cpp submissions.cpp tenant.cpp
    worker.cpp
  USES restante_core_jobs
  HIDES restante_core_mime restante_core_wire)
