-- MySQL's image gives its first user every privilege on the database.
REVOKE ALL PRIVILEGES, GRANT OPTION FROM 'reader'@'%';
GRANT SELECT ON shop.* TO 'reader'@'%';
