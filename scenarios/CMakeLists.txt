restante_library(restante_scenarios
  SOURCES accounts.cpp administration.cpp audit.cpp backup.cpp chunk_disk.cpp chunk_group.cpp chunk_migration.cpp
    client.cpp cluster.cpp commands.cpp damage.cpp embedded_objects.cpp history.cpp imap_client.cpp
    import_and_restore.cpp index_files.cpp jobs.cpp judge_messages.cpp judge_names.cpp judge_totals.cpp
    learning.cpp letters.cpp lmtp_client.cpp log_mirror.cpp lying_peer.cpp mail_migration.cpp mail_reading.cpp
    nemesis.cpp play.cpp scenario.cpp script.cpp script_drawing.cpp searches.cpp setup.cpp sharing.cpp
    simulated_pools.cpp simulated_relay.cpp simulated_stage.cpp source_maildir.cpp strike.cpp submissions.cpp
    system_pool.cpp upload_expiry.cpp uploads.cpp watcher.cpp workers.cpp
  USES restante_sim restante_core_backup restante_core_embedded restante_core_mail_files
    restante_core_placement restante_core_server)
