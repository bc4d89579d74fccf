-- What gold customers spent, by country. docs/sql.md explains the comments.

-- exchange: hash(id)
CREATE VIEW members AS SELECT id, country FROM customers WHERE tier = 'gold';

-- exchange: hash(customer_id)
-- filter: customer_id in members.id
CREATE VIEW purchases AS SELECT customer_id, amount FROM orders;

-- exchange: gather
-- partial
CREATE VIEW subtotals AS
SELECT country, sum(amount) AS amount FROM purchases JOIN members ON customer_id = id GROUP BY country;

SELECT country, sum(amount) AS amount FROM subtotals GROUP BY country ORDER BY country;
