# The Python modules that Debian installs serve only its own interpreter.
function(add_end_to_end_test name area)
  add_test(NAME end_to_end_${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${area}.py ${ARGN})
  set_tests_properties(end_to_end_${name} PROPERTIES TIMEOUT 600 ENVIRONMENT RESTANTE=$<TARGET_FILE:restante>)
endfunction()

foreach(area admin_api admin_listener alerts backup backup_elsewhere chunk_peers chunks commands compatibility configuration connections conversion
    console console_access damage domains dovecot export extensions fail2ban failures full_cluster history imap imap_import import import_folders import_programs
    index jobs key_rotation learning listeners lmtp login machine mail_server managesieve messages migrate migrate_site migration news packs pools pop3
    postfix reload repair round_trip roundcube sasl search sessions sharing sieve status_page submissions system_pool text tls undo upkeep user_databases users)
  add_end_to_end_test(${area} ${area})
endforeach()

# One each, so that CTest shows which of them the machine cannot mount.
foreach(class Ext4 Xfs Btrfs)
  string(TOLOWER ${class} name)
  add_end_to_end_test(${name} file_systems ${class})
  set_tests_properties(end_to_end_${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# A new mount namespace would keep a copy of a file system that its test has unmounted to lose the cache.
set_tests_properties(end_to_end_failures end_to_end_machine end_to_end_ext4 end_to_end_xfs end_to_end_btrfs
  PROPERTIES RESOURCE_LOCK mounts)

# CTest starts the costliest first, so that no long test is left to run alone at the end. A cost is about the seconds
# that the test takes in a release build.
function(set_end_to_end_cost cost)
  list(TRANSFORM ARGN PREPEND end_to_end_ OUTPUT_VARIABLE tests)
  set_tests_properties(${tests} PROPERTIES COST ${cost})
endfunction()
set_end_to_end_cost(60 console)
set_end_to_end_cost(30 damage import jobs migrate migrate_site submissions)
set_end_to_end_cost(20 backup migration sieve system_pool xfs)
set_end_to_end_cost(15 admin_listener conversion ext4 index learning sharing)
set_end_to_end_cost(10 admin_api btrfs dovecot failures full_cluster imap_import key_rotation)
