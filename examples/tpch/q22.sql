-- Global sales opportunity. An anti join needs both sides hashed.

CREATE VIEW abroad AS
SELECT c_custkey, substr(c_phone, 1, 2) AS cntrycode, c_acctbal
FROM customer
WHERE cntrycode IN ('13', '31', '23', '29', '30', '18', '17');

-- exchange: broadcast
-- partial
CREATE VIEW balances AS SELECT sum(c_acctbal) AS total, count(*) AS n FROM abroad WHERE c_acctbal > 0;

-- exchange: hash(c_custkey)
CREATE VIEW wealthy AS SELECT * FROM abroad WHERE c_acctbal > (SELECT sum(total) / sum(n) FROM balances);

-- exchange: hash(o_custkey)
-- partial
CREATE VIEW buyers AS SELECT DISTINCT o_custkey FROM orders;

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT cntrycode, count(*) AS n, sum(c_acctbal) AS total
FROM wealthy ANTI JOIN buyers ON c_custkey = o_custkey
GROUP BY cntrycode;

SELECT cntrycode, sum(n)::BIGINT AS numcust, sum(total) AS totacctbal
FROM subtotals
GROUP BY cntrycode
ORDER BY cntrycode;
