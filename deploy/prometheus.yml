rule_files:
  - alerts.yml

scrape_configs:
  - job_name: skywave
    scrape_interval: 15s
    basic_auth:
      username: prometheus
      password_file: skywave-password  # holds SKYWAVE_METRICS_PASSWORD
    static_configs:
      - targets: ["127.0.0.1:8000"]  # each server, not the proxy
