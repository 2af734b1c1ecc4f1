restante_library(restante_real_databases
  USES restante_real
  HIDES PkgConfig::ldap PkgConfig::mariadb PkgConfig::pq PkgConfig::sqlite)
