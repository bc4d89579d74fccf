-- Global sales opportunity. The few wealthy customers are broadcast, and each worker reports those who have ordered.

CREATE VIEW abroad AS
SELECT c_custkey, substr(c_phone, 1, 2) AS cntrycode, c_acctbal
FROM customer
WHERE cntrycode IN ('13', '31', '23', '29', '30', '18', '17');

-- exchange: broadcast
-- partial
CREATE VIEW balances AS SELECT sum(c_acctbal) AS total, count(*) AS n FROM abroad WHERE c_acctbal > 0;

-- exchange: broadcast
CREATE VIEW wealthy AS SELECT * FROM abroad WHERE c_acctbal > (SELECT sum(total) / sum(n) FROM balances);

-- exchange: gather
-- partial
CREATE VIEW buyers AS SELECT DISTINCT o_custkey FROM orders SEMI JOIN wealthy ON o_custkey = c_custkey;

SELECT cntrycode, count(*) AS numcust, sum(c_acctbal) AS totacctbal
FROM wealthy ANTI JOIN buyers ON c_custkey = o_custkey
GROUP BY cntrycode
ORDER BY cntrycode;
