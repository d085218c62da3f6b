short: Fasse den Text zusammen.
long: Fasse den Text ausführlich zusammen.
