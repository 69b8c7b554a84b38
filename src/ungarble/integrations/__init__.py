"""One line each for requests, httpx, aiohttp and Scrapy. Import the module that you need."""
