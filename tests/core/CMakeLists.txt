restante_test(core_test
  SOURCES codec/record_test.cpp coord/guarded_object_test.cpp
    coord/sorted_index_test.cpp coord/workers_test.cpp embedded/embedded_store_test.cpp
    mail/account/directory_test.cpp mail/mailbox/mailbox_test.cpp mail/write/upload_test.cpp mime/message_test.cpp
    mime/text_test.cpp repair/repair_test.cpp server/fairness_test.cpp wire/syntax_test.cpp
  USES restante_core_embedded restante_core_server restante_core_imap restante_core_mime restante_sim)

restante_test(damage_test
  SOURCES codec/seal_test.cpp codec/versions_test.cpp coord/tally_test.cpp repair/conversion_test.cpp repair/salvage_test.cpp
    mail/account/renaming_test.cpp transfer/mending_test.cpp
  USES restante_scenarios)

restante_test(storage_test
  SOURCES embedded/log_test.cpp mail/pack/pack_format_test.cpp mail/pack/packer_test.cpp
  USES restante_scenarios)

restante_test(access_test
  SOURCES access/filter_test.cpp access/rights_test.cpp access/threads_test.cpp delivery/delivery_test.cpp
    delivery/filtering_test.cpp pop3/message_lines_test.cpp
  USES restante_core_server restante_core_pop3 restante_sim)

restante_test(sieve_test SANITIZED
  SOURCES sieve/compiler_test.cpp sieve/language_test.cpp sieve/patterns_test.cpp
  USES restante_core_sieve restante_sim)

restante_test(chunks_test
  SOURCES chunks/address_set_test.cpp chunks/chunk_store_test.cpp chunks/file_store_test.cpp
    chunks/migration_test.cpp chunks/peers_test.cpp
  USES restante_scenarios)

restante_test(jobs_test
  SOURCES admin/monitor_test.cpp delivery/quota_warnings_test.cpp jobs/copy_list_test.cpp jobs/jobs_test.cpp
    jobs/retention_test.cpp jobs/submissions_test.cpp jobs/uploads_test.cpp server/maintenance_test.cpp
  USES restante_core_delivery restante_core_mime restante_core_server restante_sim)

restante_test(search_test
  SOURCES index/commit_protocol_test.cpp index/format_test.cpp index/writer_test.cpp search/equality_test.cpp
    search/loans_test.cpp search/renewal_test.cpp search/text_test.cpp search/word_query_test.cpp
  USES restante_core_server restante_sim)

restante_test(transfer_test
  SOURCES mail/mailbox/takeover_test.cpp transfer/backup_test.cpp transfer/import_test.cpp transfer/maildir_test.cpp
    mail/mailbox/range_edit_test.cpp transfer/backup_packs_test.cpp transfer/mbox_test.cpp transfer/sorter_test.cpp transfer/twins_test.cpp
  USES restante_core_backup restante_core_mail_files restante_core_server restante_sim)

restante_test(undo_test
  SOURCES undo/erase_test.cpp undo/recovery_area_test.cpp
  USES restante_core_server restante_sim)

restante_test(migrate_test
  SOURCES migrate/databases_test.cpp migrate/rights_test.cpp migrate/user_list_test.cpp
  USES restante_core_migrate restante_sim)

restante_test(placement_test
  SOURCES placement/cost_test.cpp placement/placement_test.cpp
  USES restante_scenarios)
