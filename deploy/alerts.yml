groups:
  - name: skywave
    rules:
      - alert: SkywaveDown
        expr: up{job="skywave"} == 0 or skywave_database_up == 0
        for: 2m
      - alert: SkywaveErrors
        expr: >
          sum(rate(skywave_requests_total{status=~"5.."}[5m]))
          > 0.01 * sum(rate(skywave_requests_total[5m]))
        for: 5m
      - alert: SkywaveJobsNotRunning
        expr: max by (lane) (skywave_lane_up) == 0
        for: 5m
      - alert: SkywaveJobFailed
        expr: max by (kind) (skywave_job_failed) == 1
        for: 30m
      - alert: SkywaveModelOld
        expr: time() - skywave_model_trained_timestamp_seconds{family="stations"} > 24 * 3600
      - alert: SkywaveDiskLow
        expr: skywave_disk_free_bytes < 2 * 2^30
        for: 10m
