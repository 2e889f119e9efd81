"""Made-up secrets. They are assembled here, so that no scanner takes them for real."""

CORE = "Zq7Zq7Zq7Zq7"
AWS = "AKIA" + "ZQ7Z" * 4
PEM = f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{CORE * 5}\n{CORE * 5}\n-----END RSA {'PRIVATE'} KEY-----"
ADDRESS = f"postgres://app:{CORE}@db.example/shop"
