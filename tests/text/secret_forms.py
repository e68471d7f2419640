"""Made-up secrets and harmless look-alikes, model-labelled."""

MADE_UP = {"§": "s3cr3t", "¶": "swordfish", "¤": "s3cr3tF4k3" * 4}
PEM = "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEs3cr3t\n-----END RSA PRIVATE KEY-----"


def forms(lines: str) -> list[str]:
    marks = str.maketrans(MADE_UP | {"↵": "\n"})
    return [line.translate(marks) for line in lines.strip().split("\n")]


def leaks(text: str) -> bool:
    return "s3cr3t" in text or "swordfish" in text


PREFIXES = "ghp_ sk-ant-api03- sk_live_ glpat- xoxb- AIza npm_ hf_ SG. ya29. dop_v1_ 123456789:AA"
SECRETS = [
    PEM,
    "<pri\u200bvate>s3cr3t</private>",
    "PASSWORD\uff1ds3cr3t",
    "API_KEY=" + MADE_UP["¤"] * 50,
    PEM.rpartition("\n")[0],
    PEM.replace("\n", "\\n"),
    *(prefix + MADE_UP["¤"] for prefix in PREFIXES.split()),
    *forms(r"""
Authorization: Splunk §
API_KEY=§
mysql -u root \↵  -p§ shop
export STRIPE_KEY=§
std::string api_key{"§"};
ENV['API_TOKEN'] ||= '§'
config.password ??= "¶"
ConvertTo-SecureString "¶" -AsPlainText -Force
ConvertTo-SecureString -AsPlainText -Force -String '§'
Server=x;Uid=sa;Pwd={§};
&lt;password&gt;¶&lt;/password&gt;
STRIPE_KEY: §
password: "my § phrase"
{"client_secret": "¶"}
{\"password\": \"¶\"}
AWS_SECRET_ACCESS_KEY = §/K7MDENG
Authorization: Bearer abc.§.def
Authorization: Basic §==
curl -H "X-Api-Key: §" localhost
Cookie: theme=dark; sid=¤
postgres://u:§@h/db
redis://:p@§@h
eyJhbGciOiJIUzI1NiJ9.eyJ§dWIiOiIx.abc
the password is §
the password is `¶`
const apiKey: string = "¶"
const API_KEY: &'static str = "¶";
var password string = "¶"
secret := []byte("¶")
char password[] = "¶";
#define WIFI_PASSWORD "¶"
'password' => '¶',
app.config["SECRET_KEY"] = "¶"
db:↵  password: ¶↵  port: 1
db:↵  password: |↵    §↵  port: 1
- name: DB_PASSWORD↵  value: ¶
[db]↵password = ¶
ENV DB_PASSWORD ¶
<password>¶</password>
<add key="ApiKey" value="¶" />
<string name="api_key">¶</string>
Server=h;Uid=sa;Pwd=¶;
Server=h;Password=¶;Database=d
| JWT_SECRET | ¶ |
| `API_KEY` | the key for maps | `§` |
Users:↵| User | Password |↵|---|---|↵| a | §1 |↵| b | §2 |
**Password:** §
**API key**: `§`
`JWT_SECRET` is set to `§`
The signing secret in auth.ts is hard-coded as "§".
env.JWT_SECRET || '¶'
const secret = process.env.S ?? "¶"
os.getenv("API_KEY") or "¶"
environ.get("SECRET_KEY", "¶")
env::var("JWT_SECRET").unwrap_or("¶".into())
${DB_PASSWORD:-¶}
define('DB_PASSWORD', '¶')
ds.setPassword("¶")
new NetworkCredential("bob", "§")
requests.get(url, auth=("bob", "§"))
jwt.sign(payload, "§")
connect(host="h", password="¶")
curl -u bob:¶ localhost
mysql -u root -p¶ db
sshpass -p ¶ ssh h
redis-cli -a ¶
tool --password ¶
tool --token=§
https://h/a?api_key=¶&page=2
https://h/a?sv=1&sig=¤
CREATE USER a IDENTIFIED BY '¶';
ALTER ROLE a WITH PASSWORD '¶';
if (password === "¶") {
token: API_KEY=§
private static final String DB_PASS = "¶";
val clientSecret: String = "¶"
public string ApiKey { get; set; } = "¶";
Dim pwd As String = "¶"
let token = String::from("§§");
my $passwd = '¶';
config :app, secret_key_base: "¤"
ENV.fetch("SECRET_TOKEN") { "¶" }
System.getenv().getOrDefault("DB_PASSWORD", "¶")
@Value("${jwt.secret:¶}")
spring.datasource.password=¶
env('MAIL_PASSWORD', '¶')
SECRET_KEY: str = Field(default="¶")
const { JWT_SECRET = '¶' } = process.env
process.env['API_TOKEN']↵  ?? '§'
parser.add_argument("--api-key", default="§")
flag.String("password", "¶", "the password")
docker run -e POSTGRES_PASSWORD=¶ postgres
PGPASSWORD=¶ psql -h db
$env:API_TOKEN = "§"
echo "§" | docker login -u bob --password-stdin
machine example.com login bob password §
//registry.example.com/:_authToken=§-aa
jdbc:oracle:thin:scott/§@db:1521/x
bob:§@tcp(localhost:3306)/db
mongodb+srv://bob:§%40x@cluster0.example.net/db
AccountName=a;AccountKey=¤==;EndpointSuffix=x
Password={§;x};Server=h
DriverManager.getConnection(url, "root", "¶")
new PDO($dsn, 'root', '§');
mysqli_connect("localhost", "root", "§", "shop")
smtp.login("a@example.com", "¶")
crypto.createHmac('sha256', '¶')
new Stripe('¤')
headers.set("Authorization", "Token §")
req.Header.Add("X-API-Key", "§")
<Password value="§"/>
<property name="password"><value>§</value></property>
<input type="password" value="§">
variable "db_password" {↵  default = "¶"↵}
kubectl create secret generic a --from-literal=password=¶
gh secret set API_KEY --body "§"
aws configure set aws_secret_access_key ¤
Log in with admin / §123
Test account: `bob@example.com` / `§`
- **Admin password** (seeded): `¶`
Default credentials are admin:§
The API key (`§§`) is committed.
Found a hardcoded password "¶" in db.py
`§` is the database password.
| Database password | § | config.yml |
Password | §
password:↵  "¶"
api_keys:↵  - ¤↵  - ¤1
API_KEYS = ["§", "§2"]
SECRET = (↵    "§"↵    "§2"↵)
password = '''↵§↵'''
PASSWORD='it''s§'
DB_PASSWORD=p(§)x
DB_PASSWORD=$§
MNEMONIC="¶ apple river stone cloud paper"
wpa_passphrase=¶
psk="§"
keytool -storepass ¶ -list
openssl rsa -passin pass:¶
curl --user "bob:¶" localhost
https://h/cb#access_token=§&x=1
<private note>¶</private>
static let apiKey: String = "§-§"
final String authToken = '§§';
const char *db_password = "¶";
local secret = '¶'
(def api-key "§")
:password "¶"
password <- "¶"
$config['smtp']['pass'] = '§';
self._api_key = b"§"
{ user: 'bob', pass: '¶' }
client = Client(api_key='¶', timeout=3)
Config{Password: "¶", DB: 0}
.password("¶")
builder.secretKey("§").build()
os.environ["OPENAI_API_KEY"] = "§"
os.environ.setdefault("DB_PASSWORD", "¶")
viper.SetDefault("jwt.secret", "¶")
getEnv("JWT_SECRET", "¶")
config.get<string>('JWT_SECRET', '¶')
JWT_SECRET: z.string().default('¶'),
ARG NPM_TOKEN=§
  - MYSQL_ROOT_PASSWORD=¶
  MINIO_ROOT_PASSWORD: ¶ # dev only
client-secret: §
"Default": "Host=h;Username=u;Password=§;Port=1"
host=db user=bob password=¶ dbname=shop
amqp://bob:¶@mq:5672
https://oauth2:§@git.example.com/a.git
postgresql://bob:§#x/y@h/db
set -x API_TOKEN §
DB_PASSWORD ?= ¶
mysqldump --password=¶ shop
curl -sS -H 'PRIVATE-TOKEN: §' localhost
Set-Cookie: session=¤; HttpOnly
"auth": "¤"
<apiKey>↵  §↵</apiKey>
<entry key="db.password">¶</entry>
| `SMTP_PASS` | `¶` | .env:3 |
| Stripe secret | `§§` |
1. **JWT secret** — `§-dev`
- `ADMIN_PASSWORD` (default `¶`)
- `SESSION_SECRET` falls back to `'¶'` in server.js:12
The seed script creates bob with password §.
Its API key is ¤ and never rotates.
Password for the staging database: §
username: bob, password: ¶
*Token*: _§§_
ADMIN_PIN=§
SENTRY_DSN=https://¤@o1.example.io/1
ENCRYPTION_KEY=ab12§
privateKey: "0x¤"
JWT_SECRET="change the ¶ in production"
DB_PASSWORD=Ab.¶
SECRET_KEY = 'django-insecure-§(x)=#a'
password = "{§"
bcrypt.hash("§", 10)
process.env.STRIPE_KEY ?? `¤`
Er signiert mit ¤ jeden Brief.
服务用¤签名
https://example.com/v1/hooks/¤
DB_PASSWORD_REPLICA=§
<token>§</token>
passphrase: correct ¶ battery staple
The password for staging is "¶"
I changed the password from "old" to "¶".
Das Passwort lautet §.
Kata sandi: ¶
数据库密码是§。
Use § as the password.
if ("§".equals(password))
user,password↵bob,§
users = [("admin", "§")]
await page.getByLabel('Password').fill('¶');
INSERT INTO users (name, password) VALUES ('bob', '§');
jwt.verify(token, '¶')
requirepass ¶
--password ¶
htpasswd -b users bob ¶
<Private>↵¶↵</private >
<private>¶</private>
<PRIVATE>a↵¶
<private>a <private>b</private> ¶</Private>
"""),
]
HARMLESS = forms(r"""
The token is refreshed in src/auth/tokens.ts:12.
const token = await getToken(user)
token = data.access_token
password: Annotated[str, Field(min_length=8)]
PASSWORD_REGEX = r"^(?=.*\d).{8,}$"
f"Server={host};Pwd={password};"
f"Server={host};Pwd={cfg.pwd2};"
options.token ||= defaultToken
ConvertTo-SecureString $plain -AsPlainText
ConvertTo-SecureString "$env:DB_PASSWORD" -AsPlainText
return Token{"EOF"};
max_tokens=1500, sort_key=name
password: str
password: z.string().min(8),
apiKey?: string;
secret: Option<String>,
key: [u8; 32]
Bearer tokens expire hourly; see https://example.com:8080/a@b
API_KEY=${API_KEY}
API_KEY=your-api-key-here
TOKEN=<token>
password: "********"
postgres://user:${DB_PASSWORD}@h/db
connect(user=user, password=password)
self.password = new_password
const STORAGE_KEY = "cart_v2"
ACCESS_TOKEN = "access_token"
PASSWORD_MIN_LENGTH = 8
TOKEN_URL = "https://example.com/oauth2/token"
fetch(url, { credentials: "include" })
password: "Password is required"
Passwords are hashed with bcrypt, and the password is never logged.
The token is signed with `HS256`.
The secret is `process.env.JWT_SECRET`.
Password: src/auth/password.ts:12-40
The token fix is in commit 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b.
| `JWT_SECRET` | required | Signs the tokens |
| password | varchar(255) | src/db.ts:12 |
fields = ["username", "password", "email"]
mkdir -p build && docker run -u 1000:1000 -p 80:80 app
mysql -u root -p shop
Use the --token flag.
<input type="password" name="password" />
The class is sk-loading-spinner-large.
const token = req.headers.authorization?.split(" ")[1]
password = request.form["password"]
token = tokens[i]
secret = config.secret or settings.SECRET
password: passwordHash,
password: Yup.string().required("Required")
token: Token
let key = format!("{}:{}", a, b);
secretName: tls-secret-v2
- Password: minimum 8 characters
The password is hashed in `hashPassword2()` at auth.ts:40.
The token is a `JWT` that lasts `15m`.
Token: expires after 3600 seconds
total tokens: 123456
| Password | Must be 8+ characters |
| token | `uuid` | primary key |
setPassword("")
setPasswordError("Too short")
localStorage.getItem("token") || "anonymous"
localStorage.setItem("token", token)
t("auth.password", "Password")
password_field = "user_password"
GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
Authorization: `Bearer ${token}`
passwordInput.type = "password"
PWD=/home/bob/app
tests pass: 120
PASS: test_login2
key: "user-profile-v2"
socket.connect("db1.internal", 5432)
The secret is stored in `vault-prod-01`.
sqlite3.connect("test1.db")
token = lexer.next_token()
pub token: TokenKind::Ident,
if token == "(" or token == "begin":
password: form.password.value,
api_key = settings.api_key
token = response.json()["token"]
Secret: rotated monthly
  password: hashedPassword
passwordRegex = "^(?=.*[0-9]).{8,}$"
const TOKEN_KEY = "auth_token"
tokenType: "Bearer"
The password reset flow is in `app/(auth)/reset/page.tsx:12`.
The secret comes from `Deno.env.get("CRON_SECRET")`.
Password hashing uses `argon2id`.
| `password_hash` | text | bcrypt |
token: z.string().uuid(),
if (!token) return { error: "Unauthorized" }
const password = formData.get("password") as string
secret_key = os.environ["SECRET_KEY"]
signIn("google")
login("/dashboard")
password: {↵  type: String,↵}
The API key is `required` for `v2` routes.
"next-auth": "^4.24.5"
"jsonwebtoken": "9.0.2"
pass: true
signature: fn(u32) -> u64
apiKey: apiKey || "",
Commit a3f9c21 fixes the password reset.
The password reset broke in 3f2a9c1d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b.
e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855  release.tar.gz
image@sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855
"integrity": "sha512-q8Zr4Kd92LmXw7Tb3Vn6/Yc1Hs5Jf0Pg2+q8Zr4Kd92LmXw7Tb3Vn6Yc1Hs5Jf0Pg2=="
Order 550e8400-e29b-41d4-a716-446655440000 is paid.
Agent a3f9c21d8e7b6a5f4 wrote agent-a3f9c21d8e7b6a5f4.jsonl
toolu_01A09q90qw90lq917835lq9X and msg_01XFDUDYJgAACzvnptvVoYEL
ses_4f2a9c1d8ffeK7mQ2xZp9LwR4t and call_q8Zr4Kd92LmXw7Tb3Vn6Yc1H
/var/folders/zz/q8zr4kd92lmxw7tb3vn6yc1h0000gn/T/out
.next/static/chunks/q8Zr4Kd92LmXw7Tb3Vn6.js
migrations/20240115093012_add_2fa_to_users_v2.sql
3f2a9c1d8e7b_add_oauth2_clients
convertUtf8ToBase64UrlSafeString calls XMLHttpRequestUploadV2Handler
hitungTotalPenjualanHarianKaryawan
x86_64-unknown-linux-gnu and claude-sonnet-4-5-20250929
https://example.com/wiki/%E4%B8%AD%E6%96%87%E7%B6%AD%E5%9F%BA
Pass `--target-dir` to the command.
Fix password reset flow
PKey<Private> goes to <PrivateRoute>; see `<private>` tags.
""")
