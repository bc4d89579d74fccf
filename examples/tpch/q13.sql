-- Customer distribution. An outer join needs both sides hashed; the orders are counted before they travel.

-- exchange: hash(c_custkey)
CREATE VIEW customers AS SELECT c_custkey FROM customer;

-- exchange: hash(o_custkey)
-- partial
CREATE VIEW placed AS
SELECT o_custkey, count(*) AS n FROM orders WHERE o_comment NOT LIKE '%special%requests%' GROUP BY o_custkey;

-- exchange: gather
-- partial
CREATE VIEW counts AS
SELECT c_count, count(*) AS n
FROM (SELECT coalesce(sum(n), 0)::BIGINT AS c_count
      FROM customers LEFT JOIN placed ON c_custkey = o_custkey
      GROUP BY c_custkey)
GROUP BY c_count;

SELECT c_count, sum(n)::BIGINT AS custdist FROM counts GROUP BY c_count ORDER BY custdist DESC, c_count DESC;
