restante_library(restante_scenarios
  SUBFOLDERS checks clients fakes harness workloads
  USES restante_sim restante_core_backup restante_core_embedded restante_core_mail_files
    restante_core_placement restante_core_server)
