"""The kinds of job, by feature: functions marked with `@job` whose names are stored."""
