-- Promotion effect. A plain shuffle join.

-- exchange: hash(p_partkey)
CREATE VIEW parts AS SELECT p_partkey, p_type LIKE 'PROMO%' AS promoted FROM part;

-- exchange: hash(l_partkey)
CREATE VIEW sold AS
SELECT l_partkey, l_extendedprice * (1 - l_discount) AS amount
FROM lineitem
WHERE l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01';

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT sum(CASE WHEN promoted THEN amount ELSE 0 END) AS promotion, sum(amount) AS total
FROM sold JOIN parts ON l_partkey = p_partkey;

SELECT 100.00 * sum(promotion) / sum(total) AS promo_revenue FROM subtotals;
