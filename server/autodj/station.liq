# Plays a Skywave station, for Liquidsoap $version. It holds a token and a password: keep it private.

api = $api
station_api = $station_api
headers = [("Authorization", "Bearer " ^ $token)]
# Plays while Skywave cannot be reached. This script rewrites it, so it must be writable.
backup_file = $backup
# Holds each play until Skywave has taken it.
unsent_folder = $unsent

# Three calls can be waiting on a Skywave that does not answer, and the backup needs a queue too.
settings.scheduler.generic_queues.set(6)

def complain(text) = log.important(label="skywave", text) end
def outcome(reply) =
  if reply.status_code >= 520 then "Skywave cannot be reached." else string.trim(reply) end
end

# Ask for each track. The pause doubles, up to 10 seconds, for as long as asking brings nothing
# to air: Skywave may be down, or its files may not be readable here.

ask_at = ref(0.)
pause = ref(0.25)
backup_stale = ref(false)

def ask() =
  if time() < ${get}ask_at$got then $null else
    ask_at := time() + 20.  # one call at a time
    pick = try
      reply = http.post(headers=headers, $timeout, "#{station_api}/next?format=liquidsoap")
      if reply.status_code == 200 then
        backup_stale := true
        request.create(string.trim(reply))
      else
        complain("No track: #{outcome(reply)}")
        $null
      end
    catch _ do
      complain("No track: Skywave cannot be reached.")
      $null
    end
    ask_at := time() + ${get}pause$got
    pause := min(2. * ${get}pause$got, 10.)
    pick
  end
end

def on_pick(_) =
  ask_at := 0.
  pause := 0.25
end

picks = request.dynamic(id="skywave", retry_delay=0.25, ask)
picks.on_track(${callback}on_pick)

# Keep a plan on disk, which follows the station's rules and vetoes. It is renewed after each
# pick, so that it also keeps its distance from what aired last.

backup = playlist(id="backup", mode="normal", mime_type="audio/x-mpegurl", backup_file)
renew_at = ref(0.)

def renew_backup() =
  if ${get}backup_stale$got or time() >= ${get}renew_at$got then
    backup_stale := false
    renew_at := time() + 60.
    try
      reply = http.get(headers=headers, $timeout, "#{station_api}/playlist?format=liquidsoap&n=200&orders=false")
      if reply.status_code == 200 then
        file.write(data=string.trim(reply), backup_file)
        backup.reload()
        renew_at := time() + 1800.
      end
    catch _ do
      complain("Could not renew #{backup_file}.")
    end
  end
end

# Report what airs. Each report waits in a file too, so that it outlives a restart of this script.

unsent = ref([])
send_at = ref(0.)

try
  if not file.exists(unsent_folder) then file.mkdir(unsent_folder) end
  unsent := list.map(fun (saved) -> (saved, file.contents(saved)), file.ls(absolute=true, unsent_folder))
catch _ do
  complain("Could not read #{unsent_folder}.")
end

def note(m) =
  if m["artist"] != "" and m["title"] != "" then
    row = {artist=m["artist"], title=m["title"], seconds=m["skywave_seconds"], time=int_of_float(time())}
    body = json.stringify(compact=true, [row])
    saved = path.concat(unsent_folder, "#{row.time}-#{random.int(min=0, max=999999)}.json")
    try
      file.write(data=body, saved)
    catch _ do
      complain("Could not write to #{unsent_folder}.")
    end
    unsent := list.add((saved, body), ${get}unsent$got)
  end
end

def send() =
  if ${get}unsent$got != [] and time() >= ${get}send_at$got then
    send_at := time() + 5.
    play = list.last(${get}unsent$got)
    try
      reply = http.post(
        headers=[("Content-Type", "application/json"), ...headers], $timeout,
        data=snd(play), "#{api}/plays"
      )
      if reply.status_code != 200 then complain("Play not taken: #{outcome(reply)}") end
      # A faulty report would be refused for ever.
      if reply.status_code == 200 or reply.status_code == 400 then
        unsent := list.filter(fun (other) -> other != play, ${get}unsent$got)
        send_at := 0.
        file.remove(fst(play))
      end
    catch _ do
      ()
    end
  end
end

radio = fallback([picks, backup])
radio.on_track(${callback}note)
thread.run(fast=false, every=0.25, send)
thread.run(fast=false, every=1., renew_backup)

output.icecast(
  $encoder, host=$host, port=$port, password=$password,
  mount=$mount, name=$name, encoding="UTF-8", public=false, mksafe(radio)
)
