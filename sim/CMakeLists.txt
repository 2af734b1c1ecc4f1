restante_library(restante_sim
  USES restante_io restante_faults_armed)
