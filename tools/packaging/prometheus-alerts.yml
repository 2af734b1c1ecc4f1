# Alert rules for Prometheus. Name this file, or a changed copy, under rule_files.
groups:
  - name: restante-servers
    rules:
      - alert: RestanteDown
        expr: up{job="restante"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server does not answer.

      - alert: RestanteNotReady
        expr: restante_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The store or a source of users is failing. See /readyz and the log.

      # Mail that an account has no room for is no fault of the server's.
      - alert: RestanteDeliveriesFailing
        expr: |
          sum without (outcome) (rate(restante_deliveries_total{outcome="failed"}[15m]))
            > 0.05 * sum without (outcome) (rate(restante_deliveries_total{outcome!="over_quota"}[15m]))
        for: 20m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of deliveries fail. See delivery_failed in the log.

      - alert: RestanteManyFailedLogins
        expr: sum without (reason) (rate(restante_logins_refused_total[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 30 logins a minute are refused. See login_refused in the log.

      - alert: RestanteCertificateExpiring
        expr: restante_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: A certificate expires within 14 days. Renew it, and reload the server.

  # Every server of a store reports these, so each store needs a job, or another label, of its own.
  - name: restante-store
    rules:
      - alert: RestanteStoreFillingUp
        expr: |
          min without (instance) (restante_store_free_bytes) < 2 ^ 30
            or min without (instance) (predict_linear(restante_store_free_bytes[6h], 2 * 86400)) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The store has less than 1 GiB free, or will be full within two days.

      - alert: RestanteQueueDelayed
        expr: max without (instance) (restante_queue_delay_seconds) > 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Background work has been due for more than an hour.

      # "Never" is the time 0, so the next three fire for that too. A new store gets three hours.
      - alert: RestanteBackupTooOld
        expr: time() - max without (instance) (restante_last_backup_timestamp_seconds) > 2 * 86400
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: The whole store has had no backup without failures for two days.

      - alert: RestanteScrubTooOld
        expr: time() - max without (instance) (restante_last_scrub_timestamp_seconds) > 2 * 86400
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: The whole store has not been scrubbed for two days.

      - alert: RestanteRetentionTooOld
        expr: time() - max without (instance) (restante_last_retention_timestamp_seconds) > 2 * 86400
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: No retention job has been through all accounts for two days.

      - alert: RestanteDamageLeft
        expr: max without (instance, outcome) (restante_scrub_findings{outcome="left_wrong"}) > 0
        labels: {severity: critical}
        annotations:
          summary: The last scrub has left something wrong. Run scrub --repair, and follow the runbook.

      - alert: RestanteRetentionFailing
        expr: max without (instance) (restante_retention_failures) > 0
        labels: {severity: warning}
        annotations:
          summary: The last retention job could not finish some accounts. See job list and job show.

      - alert: RestanteAccountsNearQuota
        expr: max without (instance) (restante_accounts_near_quota) > 0
        labels: {severity: info}
        annotations:
          summary: Some accounts are near their quota.
