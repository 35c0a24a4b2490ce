"""The AutoDJ: a station's library, rules and orders, and the ways its picks reach the air."""
