# From the ground up: a part uses only those above it.
foreach(part codec metrics wire mime sieve chunks embedded coord placement index mail search repair transfer undo jobs
    auth access delivery imap pop3 managesieve migrate lmtp mta admin server)
  add_subdirectory(${part})
endforeach()
