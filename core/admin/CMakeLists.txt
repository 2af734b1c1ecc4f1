restante_library(restante_core_admin
  SOURCES call.cpp chart.cpp client.cpp html.cpp monitor.cpp openapi.cpp operation.cpp queues.cpp register.cpp
    routing.cpp session.cpp shape.cpp status_page.cpp tokens.cpp
    operations/accounts.cpp operations/cluster.cpp operations/jobs.cpp operations/learning.cpp
    operations/mailboxes.cpp operations/messages.cpp operations/submissions.cpp
  USES restante_core_imap restante_core_jobs restante_core_wire
  HIDES restante_core_chunks restante_core_learning restante_core_mime restante_core_submissions
    restante_core_uploads)
