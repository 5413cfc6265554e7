"""What is known of hosts, models, faults and limits: tables, with next to no behaviour."""
