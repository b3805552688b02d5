# Prometheus rules for flyrecd's metrics-file. Name this file under rule_files in prometheus.yml.
# A session is wanted if it autostarts or has --persist, until it is stopped or reaches its end.
groups:
  - name: flyrec
    rules:
      # A paused session counts. One that waits for the trigger that starts it does not.
      - alert: FlyrecSessionDown
        expr: flyrec_session_down == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Session {{ $labels.session }} on {{ $labels.instance }} is not recording"

      # A dead daemon leaves its last file behind. Keep the limit well above metrics-interval.
      - alert: FlyrecDaemonSilent
        expr: time() - flyrec_heartbeat_timestamp_seconds > 60 and flyrec_wanted_sessions > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "flyrecd on {{ $labels.instance }} has wanted sessions, and is dead or stuck"

      # The file, its exporter or the machine is gone. A machine is forgotten after a day.
      - alert: FlyrecMetricsMissing
        expr: last_over_time(flyrec_wanted_sessions[1d]) > 0 unless flyrec_wanted_sessions
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "flyrecd on {{ $labels.instance }} had wanted sessions, and its metrics are gone"
